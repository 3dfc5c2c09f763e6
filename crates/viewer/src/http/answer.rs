//! What every handler needs in order to answer.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::library::Library;

pub(super) type Shared = State<Arc<Library>>;

pub(super) struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::UNPROCESSABLE_ENTITY, format!("{:#}", self.0)).into_response()
    }
}

/// Runs `work` where it keeps no other request waiting.
pub(super) async fn aside<T: IntoResponse>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Response, Failure> {
    Ok(tokio::task::spawn_blocking(|| work().map(T::into_response)).await??)
}
