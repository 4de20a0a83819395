"""Safety tolerance zones, predicted from how a car is driven and never from its headway."""
