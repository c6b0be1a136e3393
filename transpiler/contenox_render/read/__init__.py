"""Find the user's files and read them into the model. Short forms are expanded here, and nowhere later."""
