"""Settings, from REASONINGBANK_* variables alone. Importing this starts nothing and writes nothing."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.utils.functional import SimpleLazyObject

from reasoningbank import environment as env
from reasoningbank.home import default_home, socket_folder, stored_secret_key
from reasoningbank.web.hosts import allowed_hosts

HOME: Path = env.folder("HOME", default_home())
CACHE: Path = env.folder("CACHE", HOME / "cache")
MODEL_CACHE: Path = CACHE / "models"

# Models

EMBEDDER: str = env.text("EMBEDDER", "local:Xenova/all-MiniLM-L6-v2")
EMBEDDER_BASE_URL: str = env.text("EMBEDDER_BASE_URL")
EMBEDDER_API_KEY: str = env.text("EMBEDDER_API_KEY")
LLM: str = env.language_model("LLM")
LLM_BASE_URL: str = env.http_url("LLM_BASE_URL")
LLM_API_KEY: str = env.provider_key("LLM_API_KEY", LLM)
LLM_LEAST_CONTEXT_TOKENS = 2000
LLM_CONTEXT_TOKENS: int = max(env.count("LLM_CONTEXT_TOKENS", 16_000), LLM_LEAST_CONTEXT_TOKENS)
LLM_REPLY_TOKENS: int = env.count("LLM_REPLY_TOKENS", 0)
LLM_EFFORT: str = env.choice(
    "LLM_EFFORT", "default", among=("default", "none", "minimal", "low", "medium", "high", "xhigh", "max")
)
LLM_TIMEOUT_SECONDS: int = env.count("LLM_TIMEOUT_SECONDS", 300)

# Limits

MAX_BODY_BYTES: int = env.count("MAX_BODY_BYTES", 32 * 1024 * 1024)
MAX_MESSAGES: int = env.count("MAX_MESSAGES", 20_000)
MAX_NESTING: int = env.count("MAX_NESTING", 100)
MAX_TITLE_CHARS: int = env.count("MAX_TITLE_CHARS", 300)
MAX_CONTENT_CHARS: int = env.count("MAX_CONTENT_CHARS", 10_000)
RATE_LIMIT: int = env.count("RATE_LIMIT", 60_000)
WEB_THREADS: int = env.count("WEB_THREADS", 40)
SIDE_THREADS = max(WEB_THREADS // 4, 2)  # see reasoningbank.web.threads
LEASE_SECONDS: int = env.count("LEASE_SECONDS", 45)
LOCK_SECONDS: int = env.count("LOCK_SECONDS", 5)  # the longest wait for any lock in Postgres
ALERT_SECONDS: int = env.count("ALERT_SECONDS", 600)  # the least time between two messages to one address
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BODY_BYTES

# Postgres and Redis

EMBEDDED_POSTGRES = not env.text("DATABASE_URL")
EMBEDDED_REDIS = not env.text("REDIS_URL")
REDIS_URL: str = env.redis_url("REDIS_URL", f"unix://{socket_folder(HOME)}/redis.sock")

_database = env.database("DATABASE_URL") or {
    "HOST": str(socket_folder(HOME)),
    "PORT": 5432,
    "NAME": "reasoningbank",
    "USER": "reasoningbank",
}
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        **_database,
        "ENGINE": "reasoningbank.database",
        "OPTIONS": {
            "connect_timeout": 5,
            "application_name": "reasoningbank",
            "prepare_threshold": 5,  # Django's default would switch off prepared statements
            **_database.get("OPTIONS", {}),
            # The pool backs off while it retries, so a short `reconnect_timeout` ends an outage sooner.
            "pool": {
                "min_size": 1,
                "max_size": WEB_THREADS + SIDE_THREADS,
                "timeout": 5,
                "reconnect_timeout": 2,
            },
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Access

SECRET_KEY = env.text("SECRET_KEY") or SimpleLazyObject(lambda: stored_secret_key(HOME))
DEBUG = env.flag("DEBUG")
PUBLIC_URL: str = env.origin("PUBLIC_URL")
ALLOWED_HOSTS = allowed_hosts(PUBLIC_URL, env.words("ALLOWED_HOSTS"))
# uvicorn takes the scheme and the client's address from these peers' X-Forwarded headers, and no others'.
TRUSTED_PROXIES: list[str] = env.networks("TRUSTED_PROXIES", "127.0.0.1, ::1")
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SESSION_COOKIE_SECURE else 0
SILENCED_SYSTEM_CHECKS = [
    "security.W008",  # the proxy redirects to HTTPS; here it would break loopback and health checks
    "security.W005",  # HSTS for subdomains would affect hosts that are not ours
    "security.W021",  # so would HSTS preloading
]
# Browsers share cookies between ports, so Django's usual names would clash with the user's own application.
SESSION_COOKIE_NAME = "reasoningbank_session"
CSRF_COOKIE_NAME = "reasoningbank_csrf"

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

OIDC_ISSUER: str = env.issuer("OIDC_ISSUER", client_id="OIDC_CLIENT_ID")
OIDC_CLIENT_ID: str = env.text("OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET: str = env.text("OIDC_CLIENT_SECRET")
OIDC_BANK: str = env.text("OIDC_BANK")
OIDC_ROLE: str = env.choice("OIDC_ROLE", "viewer", among=("viewer", "reviewer", "admin"))

# Django

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "ninja",
    "reasoningbank",
    "memories",
    "analytics",
]
MIDDLEWARE = [
    "reasoningbank.web.hosts.health_checks_on_any_host",
    "django.middleware.security.SecurityMiddleware",
    "memories.api.problems.json_errors",
    "memories.views.policy.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "reasoningbank.web.once.once",
    "reasoningbank.web.refusals.SessionsAndOutages",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "reasoningbank.urls"
MESSAGE_STORAGE = "memories.views.notices.Storage"
TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False

# A wheel holds templates/ and static/ inside this package; a checkout holds them beside it.
_package = Path(__file__).resolve().parent
ASSETS = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "reasoningbank.sso.views.offer",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

LOG_FORMAT = env.choice("LOG_FORMAT", "text" if os.isatty(2) else "json", among=("text", "json"))
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "reasoningbank.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": env.log_level("LOG_LEVEL", "WARNING")},
    "loggers": {
        "django": {"handlers": []},
        "django.request": {"level": "ERROR"},
        "apprise": {"propagate": False},  # its lines may quote an address, with its secret
    },
}
