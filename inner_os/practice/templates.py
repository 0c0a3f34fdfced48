"""The tasks that need no model, and how hard a day's task should be."""

from __future__ import annotations

from datetime import date
from typing import Literal, NamedTuple

from inner_os.aggregates.stage import Log
from inner_os.practice.status import Status

Effort = Literal["gentle", "steady", "demanding"]

_LENGTH: dict[Effort, float] = {"gentle": 0.6, "steady": 1, "demanding": 1.4}


class Lesson(NamedTuple):
    theme: str
    steady_minutes: int
    tasks: tuple[str, ...]

    def minutes(self, effort: Effort) -> int:
        return round(self.steady_minutes * _LENGTH[effort])


# One for each stage. In a task, {} is the minutes.
LESSONS = (
    Lesson(
        "learning to pause",
        3,
        (
            "Sit comfortably for {} minutes and feel your breath come and go.",
            "For {} minutes, listen, and name each sound that you hear.",
            "Spend {} minutes with a warm drink, noticing its heat, smell and taste.",
            "Stand or sit for {} minutes and feel where your weight meets the ground.",
            "Look out of a window for {} minutes and find five things you had not noticed.",
            "Take {} minutes to loosen your jaw, your shoulders and your hands in turn.",
            "Write for {} minutes about how you feel right now. Any words will do.",
        ),
    ),
    Lesson(
        "building a habit of attention",
        5,
        (
            "Count breaths from one to ten for {} minutes. When you lose count, begin again.",
            "Move slowly round a quiet room for {} minutes, feeling each shift of weight.",
            "For {} minutes, let each breath out be a little longer than the breath in.",
            "Give one chore your whole attention for {} minutes, with your phone elsewhere.",
            "Take {} minutes to move your attention from your feet to the top of your head.",
            "Study one everyday object for {} minutes, as if you had to draw it from memory.",
            "Spend {} minutes writing down three good moments and what made each one good.",
        ),
    ),
    Lesson(
        "noticing distraction and coming back",
        10,
        (
            "Follow your breath for {} minutes. Call each distraction 'thinking' and come back.",
            "Work on one thing for {} minutes, and make a mark each time you want to switch.",
            "Scan your body for {} minutes, resting a few breaths wherever it feels tight.",
            "Listen to music for {} minutes and follow a single instrument throughout.",
            "Sit for {} minutes and sort each thought as a memory, a plan or a judgment.",
            "Go outside for {} minutes. Attend to sights, then to sounds, then to the air.",
            "Read for {} minutes, pausing after each paragraph to recall what it said.",
        ),
    ),
    Lesson(
        "meeting emotions steadily",
        15,
        (
            "Sit for {} minutes. Name each feeling that comes, and find it in your body.",
            "Take {} minutes over a small annoyance: watch it fade, and return to the breath.",
            "For {} minutes, wish yourself well, then a friend, then someone you barely know.",
            "Write for {} minutes about a recent reaction: its cause, the feeling, your choice.",
            "Sit for {} minutes and watch each urge to fidget rise and pass. Move if you ache.",
            "Listen to someone for {} minutes without preparing your reply.",
            "For {} minutes, note whether each sensation is pleasant, unpleasant or neither.",
        ),
    ),
    Lesson(
        "open, sustained awareness",
        20,
        (
            "Sit for {} minutes with no anchor, letting sounds and thoughts arrive and leave.",
            "For {} minutes, alternate ten breaths of narrow focus with ten of wide awareness.",
            "Spend {} minutes watching for the very start and the very end of each thought.",
            "Take {} minutes to retell a small disagreement from the other person's side.",
            "Do ordinary work for {} minutes while keeping part of your attention on the breath.",
            "For {} minutes, offer goodwill to people you like and to one you find tiresome.",
            "Sit for {} minutes and rest in the quiet between one sound and the next.",
        ),
    ),
    Lesson(
        "carrying the practice into daily life",
        30,
        (
            "Design your own practice of {} minutes, do it, and note what you would change.",
            "Sit in silence for {} minutes, then bring the same pace to your next conversation.",
            "Give {} minutes to helping someone, and notice any wish to be thanked.",
            "Take {} minutes to review your week: where were you present, and where on autopilot?",
            "Practise for {} minutes, moving from breath to body to feelings to open awareness.",
            "Spend {} minutes on a job you have put off, meeting the reluctance with curiosity.",
            "Take {} minutes to write down what practice has taught you, as if for a beginner.",
        ),
    ),
)


def effort_for(status: Status, today: Log) -> Effort:
    """The levels move slowly, so a bad day lowers the effort at once. A good one does not."""
    off = 3 - (today.focus or 3), 3 - (today.emotion or 3), (today.stress or 3) - 3
    strain = sum(max(points, 0) for points in off)
    lowest = min(status.attention_level, status.emotion_stability)
    if lowest <= 35 or status.stress_level >= 65 or strain >= 2:
        return "gentle"
    # Stress stays at 50 for someone who never answers that question.
    is_fit = lowest >= 70 and status.stress_level <= 50 and not strain
    return "demanding" if is_fit else "steady"


def template_for(stage: int, effort: Effort, day: date) -> str:
    """They take turns by date, so two days running never share one, whatever else changes."""
    lesson = LESSONS[stage]
    return lesson.tasks[day.toordinal() % len(lesson.tasks)].format(lesson.minutes(effort))
