"""From a model and a fileset to scores."""
