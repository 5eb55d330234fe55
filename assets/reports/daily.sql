from daily_usage
