mod hostile;
mod memberships;
mod simulation;
