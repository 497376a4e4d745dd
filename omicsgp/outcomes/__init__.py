"""What is predicted, and the measure of how well."""
