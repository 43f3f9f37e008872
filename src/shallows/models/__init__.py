"""What a model is: recipes, scorers, decisions, metrics and the model file."""
