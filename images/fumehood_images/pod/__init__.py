"""What only a Kubernetes pod needs."""
