//! The guard as its callers see it. Commands and addresses here are text to judge; none is run or reached.

#![cfg(test)]

mod copies;
mod corpus;
mod facts;
mod grants;
mod limits;
mod own_files;
#[cfg(unix)]
mod properties;
mod rules;
mod sandbox;
mod scene;
