"""What can fool a verdict. Each threat has a detector and a remedy."""
