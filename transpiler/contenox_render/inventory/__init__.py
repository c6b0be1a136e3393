"""Where other agent tools say that their secrets live."""
