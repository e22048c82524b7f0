//! Measures what each partition of a GPU delivers, and finds the split that meets a goal.
