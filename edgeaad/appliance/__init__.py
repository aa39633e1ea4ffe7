"""edgeaad as an appliance: a Raspberry Pi's card, its offline bundle, and systemd."""
