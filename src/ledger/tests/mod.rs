mod hostile;
mod marks;
mod simulation;
