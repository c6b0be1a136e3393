"""The one judge behind every hook: neutral requests in, a ruling and its reason out."""
