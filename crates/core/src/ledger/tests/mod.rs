mod hostile;
mod memberships;
mod simulation;
mod slips;
