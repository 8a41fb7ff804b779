"""The process that holds one FMU. Nothing else imports this package."""
