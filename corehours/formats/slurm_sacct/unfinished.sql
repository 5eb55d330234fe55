from in_month where ended_at is null
