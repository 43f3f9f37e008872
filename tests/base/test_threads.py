import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shallows.base.threads import computed_once, map_with_turns, ordered_map, parallel_map


def slow_if_even(number):
    time.sleep(0.002 * (number % 2 == 0))
    return -number


@pytest.mark.parametrize("mapper", [ordered_map, parallel_map])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 20])
def test_results_keep_their_order(mapper, threads, count):
    assert list(mapper(slow_if_even, iter(range(count)), threads)) == [-number for number in range(count)]


@pytest.mark.parametrize("mapper", [ordered_map, parallel_map])
def test_a_failure_is_raised_and_stops_the_work(mapper):
    begun = []

    def work(number):
        begun.append(number)
        return slow_if_even(number) // (number - 3)

    with pytest.raises(ZeroDivisionError):
        list(mapper(work, range(5000), 3))
    assert len(begun) < 5000


def test_turns_are_taken_in_order():
    taken = []

    def work(number, turn):
        result = slow_if_even(number)
        with turn():
            taken.append(number)
        return result

    assert map_with_turns(work, range(20), 3) == [-number for number in range(20)]
    assert taken == list(range(20))


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_failure_frees_those_waiting_for_a_turn(in_turn):
    taken = []

    def work(number, turn):
        slow_if_even(number)
        if number == 4 and not in_turn:
            raise KeyError
        with turn():
            if number == 4:
                raise KeyError
            taken.append(number)

    with pytest.raises(KeyError):
        map_with_turns(work, range(20), 3)
    assert taken == list(range(len(taken))) and len(taken) <= 4


def test_a_thread_that_cannot_start_stops_the_others(monkeypatch):
    begun, submit = [], ThreadPoolExecutor.submit

    def submit_then_fail(pool, work):
        submit(pool, work)
        raise KeyboardInterrupt

    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_then_fail)
    with pytest.raises(KeyboardInterrupt):
        parallel_map(lambda number: begun.append(slow_if_even(number)), range(2000), 3)
    assert len(begun) < 2000


class Slow:
    @computed_once
    def value(self):
        time.sleep(0.02)
        return []


def test_threads_share_one_computed_value_and_leave_no_lock():
    slow = Slow()
    assert len(set(map(id, parallel_map(lambda _: slow.value, range(4), 4)))) == 1
    assert vars(slow) == {"value": []}
