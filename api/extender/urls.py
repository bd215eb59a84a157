from django.urls import re_path

from api.extender.views import call

urlpatterns = [re_path(r"^(?P<cluster>[^/]+)/+(?P<verb>[A-Za-z]*)/?\Z", call, name="extender")]
