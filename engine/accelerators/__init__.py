"""Resource names as physical devices: totals, caps across vendors, Ray and GPU sharing."""
