"""From files to the model. Sugar ends here."""
