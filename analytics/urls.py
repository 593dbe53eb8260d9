from django.urls import path

from analytics import failure_views, views

urlpatterns = [
    path("", views.overview, name="overview"),
    path("first-run", views.first_run, name="first-run"),
    path("failures", failure_views.board, name="failures"),
    path("failures/<uuid:problem_id>", failure_views.failure, name="failure"),
    path("failures/<uuid:problem_id>/guardrail", failure_views.guard, name="failure-guard"),
    path("errors", failure_views.errors, name="errors"),
    path("tasks", failure_views.tasks, name="tasks"),
    path("agents", failure_views.agents, name="agents"),
    path("domains", views.domains, name="domains"),
    path("evaluations", views.evaluations, name="evaluations"),
    path("evaluations/<uuid:evaluation_id>", views.evaluation, name="evaluation"),
]
