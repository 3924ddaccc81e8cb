"""`smtriage serve`: the routes, and the durable queue behind them."""
