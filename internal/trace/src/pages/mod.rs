//! Renderings for a browser: the HTML page, and JSON for Perfetto.

mod html;
mod json;
mod perfetto;

pub use json::write_json;
