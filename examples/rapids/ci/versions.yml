rapids: '26.10'
