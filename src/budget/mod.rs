//! The one ledger of memory.
