from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from memories.views import (
    accounts,
    connect,
    decisions,
    evidence,
    labelling,
    memory_actions,
    memory_detail,
    memory_history,
    memory_list,
    retrievals,
    review,
    run_detail,
    run_list,
)
from memories.views.activity import urls as activity
from memories.views.compare import compare
from memories.views.playground import playground
from memories.views.settings import urls as settings

outside_banks = [
    path("sign-in", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-in/<str:token>", accounts.sign_in_by_link, name="sign-in-link"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("switch-bank", accounts.switch_bank, name="switch-bank"),
]
urlpatterns = [
    path("password", accounts.password, name="password"),
    path("memories", memory_list.memory_list, name="memories"),
    path("memories/act", memory_actions.act_on_many, name="memories-act"),
    path("memories/new", memory_detail.write, name="memory-new"),
    path("memories/<uuid:memory_id>", memory_detail.memory_detail, name="memory"),
    path("memories/<uuid:memory_id>/edit", memory_detail.edit, name="memory-edit"),
    path("memories/<uuid:memory_id>/act", memory_actions.act, name="memory-act"),
    path("memories/<uuid:memory_id>/revert", memory_history.revert, name="memory-revert"),
    path("memories/<uuid:memory_id>/history", memory_history.history, name="memory-history"),
    path("memories/<uuid:memory_id>/uses", evidence.uses, name="memory-uses"),
    path("memories/<uuid:memory_id>/sources", evidence.sources, name="memory-sources"),
    path("retrievals", retrievals.retrieval_list, name="retrievals"),
    path("playground", playground, name="playground"),
    path("trajectories", run_list.run_list, name="runs"),
    path("trajectories/<uuid:run_id>", run_detail.run_detail, name="run"),
    path("trajectories/<uuid:run_id>/compare", compare, name="run-compare"),
    path("trajectories/<uuid:run_id>/raw", run_detail.raw, name="run-raw"),
    path("trajectories/<uuid:run_id>/verdict", run_detail.correct, name="run-verdict"),
    path("trajectories/<uuid:run_id>/retry", run_detail.retry, name="run-retry"),
    path("trajectories/<uuid:run_id>/delete", run_detail.delete, name="run-delete"),
    path("trajectories/label", labelling.start, name="runs-label"),
    path("trajectories/<uuid:run_id>/label", labelling.label, name="run-label"),
    path("trajectories/<uuid:run_id>/label/undo", labelling.undo, name="run-unlabel"),
    path("review", review.review, name="review"),
    path("review/history", decisions.history, name="review-history"),
    path("review/count", review.review_count, name="review-count"),
    path("review/<uuid:item_id>", review.decide, name="review-decide"),
    path("review/<uuid:item_id>/undo", review.undo, name="review-undo"),
    path("connect", connect.connect, name="connect"),
    path("connect/status", connect.status, name="connect-status"),
    *activity.urlpatterns,
    *settings.urlpatterns,
]
