"""A user's own tokens."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.generics import DestroyAPIView, GenericAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from api import editing
from api.access import caller
from policies import roles
from policies.accounts.models import Token
from policies.accounts.tokens import MAX_DAYS, issue_token


class TokenSerializer(editing.Strict, serializers.ModelSerializer[Token]):
    expires_in_days = serializers.IntegerField(
        min_value=1, max_value=MAX_DAYS, write_only=True, required=False, allow_null=True
    )

    class Meta:
        model = Token
        fields = ["number", "name", "read_only", "created", "expiry", "expires_in_days"]
        read_only_fields = ["expiry"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only now.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class _OwnTokens(GenericAPIView[Token]):
    queryset = Token.objects.all()
    serializer_class = TokenSerializer
    writers = staticmethod(roles.may_view)

    def get_queryset(self) -> QuerySet[Token]:
        return super().get_queryset().filter(user=caller(self.request))


class Tokens(_OwnTokens, ListAPIView[Token]):
    @extend_schema(responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        given = TokenSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        days = given.validated_data.get("expires_in_days")
        limit = request.auth.expiry if isinstance(request.auth, Token) else None
        if limit and (days is None or timezone.now() + timedelta(days=days) > limit):
            problem = "A new token cannot outlive the one that asks for it."
            raise serializers.ValidationError({"expires_in_days": problem})
        token, secret = issue_token(caller(request), **given.validated_data)
        body = {**TokenSerializer(token).data, "token": secret}
        return Response(body, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})


class OneToken(_OwnTokens, DestroyAPIView[Token]):
    """Revoke a token."""

    lookup_field = "number"
