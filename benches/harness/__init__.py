"""What every suite shares: running engines, comparing answers and reporting."""
