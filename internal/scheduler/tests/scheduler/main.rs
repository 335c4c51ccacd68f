//! The scheduler with no threads: simulated programs, compared with brute force.
//!
//! Every seed is fixed. Where a test states a chance to miss, that is for fresh seeds, and so for
//! a change that makes a strategy use its random numbers differently.

mod brute_force;
mod program;
mod simulator;
mod spy;

mod conflicts;
mod exhaustive;
mod exhaustive_cases;
mod fairness;
mod fingerprint;
mod replay;
mod sampler;
mod strategies;
mod threads;
