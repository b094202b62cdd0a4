"""Connections to the cluster, and the requests that every command shares."""
