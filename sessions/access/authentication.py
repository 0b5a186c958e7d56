from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from sessions.access.models import Token, User
from sessions.access.tokens import find_token


class BearerAuthentication(TokenAuthentication):
    """A user's token. No other kind opens a route of the API."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = find_token(key, Token.Kind.USER)
        if token is None or token.user is None:
            raise AuthenticationFailed(
                "This token is unknown, expired, revoked or not a user's. "
                "`farm token NAME` on the server makes a new one."
            )
        return token.user, token
