//! No edit or failover empties the fleet or takes data along, and no copy falls behind.
