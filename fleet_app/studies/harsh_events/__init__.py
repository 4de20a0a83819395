"""The experiment of "Modeling and Sustainability Implications of Harsh Driving Events"."""
