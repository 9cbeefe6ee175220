use std::io::Write;

use txguard_detect::{Context, Extractor, features::Embedding};
use txguard_graph2vec::{Graph2Vec, Settings};
use txguard_trace::files::{Inputs, spreadsheet_safe};

use crate::{Error, Labels, labels};

/// Writes each transaction's features as a row of CSV, after its `hash`; with labels, also its
/// `label`, `category` and `group`. It streams, and hands what cannot be read to `on_error`.
pub fn export_features(
    inputs: &Inputs,
    extractor: &Extractor,
    labels: Option<&Labels>,
    out: impl Write,
    mut on_error: impl FnMut(txguard_trace::Error),
) -> Result<(), Error> {
    let leading = &["hash", "label", "category", "group"][..if labels.is_some() { 4 } else { 1 }];
    let mut out = csv::Writer::from_writer(out);
    let mut write = |cells: &[String]| {
        out.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => std::io::Error::other(format!("{other:?}")),
        })
    };
    write(
        &leading
            .iter()
            .map(|name| name.to_string())
            .chain(extractor.names().iter().cloned())
            .collect::<Vec<_>>(),
    )?;
    inputs.process(
        |rows: &mut Vec<_>, trace| {
            rows.push(trace.map(|trace| {
                let label = labels.and_then(|labels| labels.get(trace.tx()));
                let texts = [
                    labels::key(trace.tx()),
                    label.map(|label| if label.attack { "attack" } else { "benign" }.into()),
                    label.and_then(|label| label.category.clone()),
                    label.map(|label| label.group(trace.tx())),
                ];
                let texts = texts
                    .into_iter()
                    .take(leading.len())
                    .map(|text| spreadsheet_safe(&text.unwrap_or_default()).into_owned());
                texts
                    .chain(extractor.row(&Context::new(&trace)).iter().map(f32::to_string))
                    .collect::<Vec<_>>()
            }));
        },
        |rows| {
            rows.into_iter()
                .filter_map(|row| row.map_err(&mut on_error).ok())
                .try_for_each(|row| write(&row))
        },
    )?;
    Ok(out.flush()?)
}

/// Fits graph2vec to the xTEGs of all the transactions that can be read.
pub fn fit_graph2vec(inputs: &Inputs, settings: &Settings) -> Result<Graph2Vec, Error> {
    let mut documents = Vec::new();
    inputs.process(
        |read: &mut Vec<_>, trace| {
            read.extend(trace.map(|trace| Embedding::document(&Context::new(&trace))))
        },
        |mut read| {
            documents.append(&mut read);
            Ok::<_, Error>(())
        },
    )?;
    Ok(settings.fit(&documents)?)
}
