"""What an app's workers agree on, and how it changes when estimators are added or reset."""
