use alloy_transport::{RpcError, TransportError};

/// Why a node did not give what was asked. No variant holds a URL.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// Rate limits, timeouts or a broken connection outlasted the retries.
    #[error("{method}: the node is unavailable: {cause}")]
    Unavailable { method: &'static str, cause: String },
    /// The node kept answering null: it lacks the block or transaction, or has not caught up.
    #[error("{method}: the node does not have it")]
    NotFound { method: &'static str },
    /// The node does not offer the method.
    #[error("{method}: the node does not offer this: {message:?}")]
    Unsupported { method: &'static str, message: String },
    /// The node refused this request, say as too large or too old.
    #[error("{method}: the node refused: {message:?}")]
    Refused { method: &'static str, message: String },
    /// The reply is not what the method returns.
    #[error("{method}: the reply cannot be read: {cause}")]
    Reply { method: &'static str, cause: String },
    /// A local replay failed.
    #[error(transparent)]
    Replay(std::sync::Arc<txguard_evm::Error>),
    /// The transaction is still pending.
    #[error("the transaction is not mined yet")]
    NotMined,
    /// The URL cannot be used.
    #[error("the RPC URL must start with http://, https://, ws:// or wss://, and be well formed")]
    Url,
}

impl From<txguard_evm::Error> for Error {
    fn from(error: txguard_evm::Error) -> Self {
        Self::Replay(error.into())
    }
}

/// Codes of rate limits and passing faults, at Alchemy, Infura, QuickNode and others.
const PASSING_CODES: [i64; 7] = [429, -32005, -32007, -32012, -32016, -32055, 1008];
const PASSING: [&str; 6] = [
    "rate limit",
    "too many requests",
    "request limit",
    "header not found",
    "try again",
    "unknown block",
];
/// Asking again would get the same answer, whatever the code says.
const TOO_LARGE: [&str; 5] =
    ["too big", "too large", "more than", "size exceeded", "execution timeout"];
const UNSUPPORTED: [&str; 6] = [
    "method not found",
    "not supported",
    "unsupported",
    "does not exist/is not available",
    "not available on",
    "not allowed",
];

impl Error {
    /// Whether asking again later may help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::NotFound { .. })
    }

    pub(crate) fn reply(method: &'static str, cause: impl ToString) -> Self {
        Self::Reply { method, cause: cause.to_string() }
    }

    pub(crate) fn from_transport(
        method: &'static str,
        error: &TransportError,
        secrets: &Secrets,
    ) -> Self {
        let (code, message) = match error {
            RpcError::ErrorResp(payload) => (Some(payload.code), payload.message.to_string()),
            RpcError::NullResp => return Self::NotFound { method },
            RpcError::Transport(kind) if let Some(http) = kind.as_http_error() => {
                (Some(http.status.into()), format!("HTTP {} {}", http.status, http.body))
            }
            // Its text would quote the whole reply.
            RpcError::DeserError { .. } => {
                (None, "the reply is cut short, or is not JSON-RPC".into())
            }
            _ => (
                None,
                std::iter::successors(Some(error as &dyn std::error::Error), |error| {
                    error.source()
                })
                .last()
                .map(ToString::to_string)
                .unwrap_or_default(),
            ),
        };
        let lower = message.to_lowercase();
        let (says, message) = (
            |words: &[&str]| words.iter().any(|word| lower.contains(word)),
            secrets.hide(&message),
        );
        match code {
            _ if says(&TOO_LARGE) => Self::Refused { method, message },
            None | Some(408 | 500..=599) => Self::Unavailable { method, cause: message },
            Some(code) if PASSING_CODES.contains(&code) || says(&PASSING) => {
                Self::Unavailable { method, cause: message }
            }
            Some(code) if matches!(code, -32601 | 403 | 405) || says(&UNSUPPORTED) => {
                Self::Unsupported { method, message }
            }
            Some(_) => Self::Refused { method, message },
        }
    }
}

/// The parts of a URL that may be a key. Providers repeat them in their error messages.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    #[cfg(any(feature = "http", feature = "ws"))]
    pub(crate) fn of(url: &str) -> Self {
        let parts =
            url.split(['/', '?', '&', '=', ':', '@', '#']).skip(1).filter(|part| part.len() > 3);
        let mut parts: Vec<_> = parts.map(String::from).collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        Self(parts)
    }

    /// The text without them, and without anything that looks like a URL.
    pub(crate) fn hide(&self, text: &str) -> String {
        let words: Vec<_> = text
            .split_whitespace()
            .map(|word| if word.contains("://") { "[url]" } else { word })
            .collect();
        let hidden = self.0.iter().fold(words.join(" "), |text, secret| text.replace(secret, "…"));
        hidden.chars().filter(|c| !c.is_control()).take(300).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_decides_between_a_rate_limit_and_a_size_limit() {
        let classify = |code: i64, message: &str| {
            let payload = serde_json::from_str(
                &serde_json::json!({"code": code, "message": message}).to_string(),
            )
            .unwrap();
            Error::from_transport("m", &RpcError::ErrorResp(payload), &Secrets::default())
        };
        assert!(classify(-32005, "project ID request rate exceeded").is_transient());
        assert!(classify(-32000, "header not found").is_transient());
        assert!(matches!(
            classify(-32005, "query returned more than 10000 results"),
            Error::Refused { .. }
        ));
        assert!(matches!(classify(-32008, "Response is too big"), Error::Refused { .. }));
        assert!(matches!(classify(-32601, "no"), Error::Unsupported { .. }));
        assert_eq!(
            classify(-32000, "bad key in https://node.example/v2/k3y").to_string(),
            r#"m: the node refused: "bad key in [url]""#
        );
    }
}
