"""The look and the charts that the trip report and the dashboard share."""
