use txguard_model::Transformer;

use crate::{Assessment, Context, Detector, Finding, Thresholds};

/// The `anomaly` detector of PreTS, section 4.2.2: it flags what the graph transformer cannot
/// reconstruct. It knows no attack, so its verdict is at most `suspicious`.
#[derive(Clone, Debug)]
pub struct Anomaly(pub Transformer);

impl Detector for Anomaly {
    fn name(&self) -> &str {
        "anomaly"
    }

    fn inspect(&self, context: &Context<'_>) -> Assessment {
        if !context.trace().coverage().calls {
            return Assessment::unchecked("calls");
        }
        let embedding = self.0.embed([context.hetero()]).ok().and_then(|mut one| one.pop());
        let Some((score, embedding)) = embedding.and_then(|one| Some((self.0.anomaly(&one)?, one)))
        else {
            return Assessment::unchecked("embedding");
        };
        let shared = Thresholds::default();
        if score <= shared.suspicious {
            return Assessment::scored(score);
        }
        let message = format!(
            "it is less like the ordinary transactions that the model knows than 999 in 1,000 of \
             those are (reconstruction error {:.3})",
            embedding.error
        );
        Assessment::scored(score.min(shared.malicious)).with(Finding::new("anomaly", message))
    }
}
