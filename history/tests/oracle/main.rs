//! The checker against independent oracles, on seeded random histories.

mod checker;
mod drains;
mod models;
mod recorder;
mod search;
mod simulation;
