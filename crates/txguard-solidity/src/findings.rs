//! Joins a hazard with the model's opinion, and puts it in words.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::{
    Attention, Finding, Kind, Location, Model,
    hazards::Hazard,
    program::{ContractId, FileId, Position, Program},
    syntax::{
        Span, Unit,
        lex::{self, Class},
    },
};

/// The most log-odds that the model adds or takes away. It settles doubtful cases, and never
/// overrules a clear one: on training folds, any more took away true findings.
const MODEL_WEIGHT: f64 = 0.5;

const MOST_QUOTED: usize = 120;
const SILENCER: &str = "txguard-ignore";

pub(crate) fn score(evidence: f64, model: f64) -> f64 {
    1.0 / (1.0 + (-evidence - MODEL_WEIGHT * (2.0 * model - 1.0)).exp())
}

/// Three decimals, which never brings a finding down to one half.
pub(crate) fn rounded(score: f64) -> f64 {
    (score * 1e3).ceil() / 1e3
}

pub(crate) fn locate(unit: &Unit, span: Span) -> Location {
    let line = unit.line(span.start);
    let source: String = unit
        .source(span)
        .chars()
        .take_while(|c| !matches!(c, '\n' | '\r'))
        .take(MOST_QUOTED)
        .collect();
    Location {
        file: unit.path.clone(),
        line,
        column: unit.column(span.start),
        source: source.trim_end().into(),
    }
}

/// Where in the audited file a hazard is reported.
pub(crate) fn anchor(program: &Program<'_>, contract: ContractId, position: Position) -> Span {
    match position.file {
        FileId::ROOT => position.span,
        _ => program.contract(contract).span,
    }
}

pub(crate) fn finding(program: &Program<'_>, hazard: &Hazard<'_>, model: &Model) -> Finding {
    let place = |position: Position| locate(program.unit(position.file), position.span);
    let (tokens, positions) = hazard.snippet.symbols(model.settings().length);
    let opinion = model.judge(&tokens);
    let mut shares = BTreeMap::<Position, f64>::new();
    for (position, &weight) in positions.into_iter().zip(&opinion.weights) {
        *shares.entry(position).or_default() += f64::from(weight);
    }
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let attended = |&(position, weight): &(_, f64)| Attention {
        location: place(position),
        weight: rounded(weight).min(1.0),
    };

    let [call, write, entry] = [hazard.call, hazard.write, hazard.reentered.position()].map(place);
    let at = |position: Position, location: &Location| match position.file {
        FileId::ROOT => format!("line {}", location.line),
        _ => {
            format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line)
        }
    };
    let (function, reentered) = (&hazard.function.function.name, &hazard.reentered.function.name);
    let (state, late) = (&hazard.state, at(hazard.write, &write));
    let harm = match hazard.kind {
        Kind::SameFunction | Kind::CrossFunction => {
            format!("before it writes {state} ({late}); `{reentered}` can be re-entered meanwhile")
        }
        Kind::ReadOnly => format!(
            "before it writes {state} ({late}); the view `{reentered}` misleads other contracts meanwhile"
        ),
        Kind::Balance => format!(
            "while it measures {state} ({late}); a deposit through `{reentered}` meanwhile counts twice"
        ),
        Kind::EarlyCredit => format!(
            "to collect tokens that it has credited to {state} already ({late}); `{reentered}` can be re-entered before they arrive"
        ),
        Kind::Delegatecall => format!(
            "to run unchecked code from {state} on its own storage; that code can write any state, and let `{reentered}` be re-entered"
        ),
    };
    let declared_here = hazard.position.file == FileId::ROOT && hazard.function.owner.index > 0;
    Finding {
        contract: program
            .contract(if declared_here { hazard.function.owner } else { hazard.contract })
            .name
            .to_string(),
        function: function.to_string(),
        location: locate(
            program.unit(FileId::ROOT),
            anchor(program, hazard.contract, hazard.position),
        ),
        message: format!("`{function}` calls out ({}) {harm}", at(hazard.call, &call)),
        kind: hazard.kind,
        score: rounded(score(hazard.evidence, opinion.probability)),
        call,
        write,
        reentered: reentered.to_string(),
        entry,
        model: rounded(opinion.probability),
        attention: shares.iter().take(3).map(attended).collect(),
    }
}

/// The lines that a comment silences: its own if code precedes it there, or else the next with code.
pub(crate) fn silenced_lines(unit: &Unit) -> HashSet<usize> {
    let (mut lines, mut last_code, mut waiting) = (HashSet::default(), 0, false);
    if !unit.text.contains(SILENCER) {
        return lines;
    }
    for (offset, class, token) in lex::tokens(&unit.text) {
        let line = unit.line(offset as u32);
        if class != Class::Comment {
            lines.extend(std::mem::take(&mut waiting).then_some(line));
            last_code = line;
        } else if token.trim_start_matches(['/', '*', ' ', '\t']).starts_with(SILENCER) {
            lines.extend((line == last_code).then_some(line));
            waiting |= line != last_code;
        }
    }
    lines
}
