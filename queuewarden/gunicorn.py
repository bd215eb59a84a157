"""Gunicorn's configuration: gunicorn --config python:queuewarden.gunicorn"""

from queuewarden.settings import environment

wsgi_app = "queuewarden.wsgi:application"
workers = environment.positive_int("QUEUEWARDEN_WEB_PROCESSES", 2)
# Threads, so that a slow upload cannot keep the scheduler's extender calls waiting.
threads = 8
preload_app = True
timeout = 120
graceful_timeout = 10
loglevel = "warning"
control_socket_disable = True
