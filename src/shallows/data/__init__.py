"""Files, frames and plain lists to labelled examples."""
