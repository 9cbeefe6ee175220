use std::{fmt, sync::Arc};

use serde::Deserialize;
use txguard_trace::{Address, Limits, Trace};

use crate::{
    Context, Detector, Error, Exploit, Model, Price, Prices, Report, Thresholds, Verdict,
    bridge::{Bridge, Event},
    poisoning::Poisoning,
};

/// A scanner's settings. Read them from TOML, or any other format, with serde.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The built-in detectors to run: all of [`Config::DETECTORS`] but `anomaly` by default.
    pub detectors: Vec<String>,
    /// Where the verdicts begin.
    pub thresholds: Thresholds,
    /// Senders whose transactions are benign whatever they do, such as one's own bots.
    pub trusted: Vec<Address>,
    /// Prices that add to or replace the built-in ones.
    pub prices: Vec<Price>,
    /// Bridge events that add to or replace the built-in ones.
    pub bridge_events: Vec<Event>,
    /// Bounds on the input, for whoever reads it.
    pub limits: Limits,
    /// A model for `exploit`, in place of the shipped one.
    #[serde(skip)]
    pub model: Option<Model>,
}

impl Config {
    /// The names of the built-in detectors. `anomaly` needs the `transformer` feature.
    pub const DETECTORS: [&str; 4] = ["exploit", "bridge", "poisoning", "anomaly"];
}

impl Default for Config {
    fn default() -> Self {
        let (thresholds, trusted, prices, bridge_events, limits, model) = Default::default();
        Self {
            detectors: Self::DETECTORS[..3].iter().map(|&name| name.into()).collect(),
            thresholds,
            trusted,
            prices,
            bridge_events,
            limits,
            model,
        }
    }
}

/// Runs detectors over traces. It is cheap to clone, and can be shared between threads.
#[derive(Clone)]
pub struct Scanner {
    detectors: Vec<Arc<dyn Detector>>,
    thresholds: Thresholds,
    trusted: Arc<foldhash::HashSet<Address>>,
    prices: Arc<Prices>,
}

impl Default for Scanner {
    /// The `exploit`, `bridge` and `poisoning` detectors, with the shipped model.
    fn default() -> Self {
        Self::empty().with(Exploit::default()).with(Bridge::default()).with(Poisoning)
    }
}

impl Scanner {
    /// A scanner to which detectors are yet to be added.
    pub fn empty() -> Self {
        let (detectors, thresholds, trusted) = Default::default();
        Self { detectors, thresholds, trusted, prices: Arc::new(Prices::builtin().clone()) }
    }

    /// A scanner with these settings.
    pub fn new(config: Config) -> Result<Self, Error> {
        let mut scanner = Self::empty();
        (scanner.thresholds, scanner.trusted) =
            (config.thresholds.check()?, Arc::new(config.trusted.into_iter().collect()));
        for price in config.prices {
            if !(0.0..1e15).contains(&price.usd) {
                return Err(Error::Setting("a price must be a number of dollars, 0 or more"));
            }
            Arc::make_mut(&mut scanner.prices).set(price);
        }
        for name in config.detectors {
            scanner = match (name.as_str(), &config.model) {
                _ if scanner.detectors.iter().any(|detector| detector.name() == name) => scanner,
                ("exploit", Some(model)) => scanner.with(Exploit::new(model.clone(), [])?),
                ("exploit", None) => scanner.with(Exploit::default()),
                ("bridge", _) => scanner.with(Bridge::with_events(&config.bridge_events)?),
                ("poisoning", _) => scanner.with(Poisoning),
                #[cfg(feature = "transformer")]
                ("anomaly", _) => {
                    scanner.with(crate::Anomaly(txguard_model::Transformer::shipped()?))
                }
                #[cfg(not(feature = "transformer"))]
                ("anomaly", _) => return Err(Error::NO_TRANSFORMER),
                _ => return Err(Error::UnknownDetector(name)),
            };
        }
        Ok(scanner)
    }

    /// Adds a detector.
    pub fn with(mut self, detector: impl Detector + 'static) -> Self {
        self.detectors.push(Arc::new(detector));
        self
    }

    /// The prices that it uses.
    pub fn prices(&self) -> &Prices {
        &self.prices
    }

    /// Judges one transaction.
    pub fn scan(&self, trace: &Trace) -> Report {
        let context = Context::with_prices(trace, &self.prices);
        let mut missing = gaps(trace);
        let mut checked = trace.coverage().call_data && !self.detectors.is_empty();
        let (mut score, mut findings) = (0.0, Vec::new());
        for detector in &self.detectors {
            let mut assessment = detector.inspect(&context);
            checked &= assessment.lacking.is_none() && !assessment.score.is_nan();
            missing.extend(assessment.lacking.filter(|what| !missing.contains(what)));
            assessment
                .findings
                .iter_mut()
                .for_each(|finding| finding.detector = detector.name().into());
            // At an equal verdict the later detectors lead: their rules name causes best.
            if self.thresholds.verdict(assessment.score) >= self.thresholds.verdict(score) {
                std::mem::swap(&mut findings, &mut assessment.findings);
            }
            score = f64::max(score, assessment.score).min(1.0);
            findings.append(&mut assessment.findings);
        }
        if trace.tx().sender.is_some_and(|sender| self.trusted.contains(&sender)) {
            score = 0.0;
        } else if trace.reverted() {
            // It moved nothing, so it was an attempt at most.
            score = f64::min(score, self.thresholds.malicious);
        }
        Report {
            hash: trace.tx().hash,
            id: trace.tx().id.clone(),
            verdict: self.thresholds.verdict(score).max(if checked {
                Verdict::Benign
            } else {
                Verdict::Unchecked
            }),
            score,
            frames: trace.frames().len(),
            findings,
            assets: context.flows().changes(),
            missing,
            error: None,
        }
    }
}

fn gaps(trace: &Trace) -> Vec<std::borrow::Cow<'static, str>> {
    let has = trace.coverage();
    let parts = [
        ("calls", has.calls),
        ("call-data", has.call_data || !has.calls),
        ("logs", has.logs),
        ("values", has.values || !has.calls),
        ("call-kinds", has.call_kinds || !has.calls),
        ("sender", trace.tx().sender.is_some()),
    ];
    parts.into_iter().filter(|(_, present)| !present).map(|(name, _)| name.into()).collect()
}

impl fmt::Debug for Scanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.detectors.iter().map(|detector| detector.name()).collect();
        f.debug_struct("Scanner")
            .field("detectors", &names)
            .field("thresholds", &self.thresholds)
            .finish_non_exhaustive()
    }
}
