from django import forms

from policies.accounts.tokens import MAX_DAYS


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What it is for, such as Prometheus.")
    expires_in_days = forms.IntegerField(
        required=False, initial=90, min_value=1, max_value=MAX_DAYS, help_text="Empty for never."
    )
    read_only = forms.BooleanField(
        label="Read-only", required=False, initial=True, help_text="It cannot change anything."
    )
