from django.urls import path

from analytics import views

urlpatterns = [
    path("", views.overview, name="overview"),
    path("first-run", views.first_run, name="first-run"),
    path("errors", views.errors, name="errors"),
    path("domains", views.domains, name="domains"),
    path("evaluations", views.evaluations, name="evaluations"),
    path("evaluations/<uuid:evaluation_id>", views.evaluation, name="evaluation"),
]
