//! Slices, handover and gap retry: from a stream of samples to a transcript.
