from mfa_cli.api import CountModel


class PowerLaw(CountModel):
    # A pair is a range, a number a fixed value, and text a tie: here to the factor `lag`.
    parameters = {"a": (0.5, 1), "b": (0, 1.5), "time": "lag"}
    trees = {"item": ["recalled", "forgotten"]}

    def probabilities(self, p):
        """The values are arrays that broadcast, so write it as you would for numbers, with NumPy."""
        recalled = p["a"] * (1 + p["time"]) ** -p["b"]
        return {"item": [recalled, 1 - recalled]}
