"""saidwhen: a transcription service that tells exactly when each word was said."""
