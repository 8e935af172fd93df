% Runs Aleph on the task in the current folder, and writes its clauses to theory.json.
% Arguments: the path of Aleph, or 'pack'; the time limit in seconds.

:- use_module(library(http/json), [json_write/2]).
:- use_module(library(time), [call_with_time_limit/2]).
:- initialization(gnnvet_main, main).

gnnvet_main :-
    current_prolog_flag(argv, [Aleph, Text]),
    atom_number(Text, Limit),
    gnnvet_load(Aleph),
    statistics(cputime, Start),
    catch((call_with_time_limit(Limit, induce), Finished = true), Error, gnnvet_stopped(Error, Finished)),
    statistics(cputime, End),
    Seconds is End - Start,
    findall(Number-Body, '$aleph_global'(theory, theory(Number, _, (_ :- Body), _, _)), Found),
    keysort(Found, Sorted),
    findall(Goals, (member(_-Body, Sorted), gnnvet_goals(Body, Goals)), Clauses),
    setup_call_cleanup(
        open('theory.json', write, Out),
        json_write(Out, json([finished = @(Finished), seconds = Seconds, clauses = Clauses])),
        close(Out)).

gnnvet_load(Aleph) :-
    (   Aleph \== pack
    ->  load_files(Aleph, [])
    ;   exists_source(library(aleph))
    ->  use_module(library(aleph))
    ;   halt(3)
    ),
    (   current_module(aleph)
    ->  consult('task.pl')
    ;   current_predicate(read_all/1)
    ->  read_all(task)
    ;   halt(4)
    ).

gnnvet_stopped(Error, false) :-
    (   functor(Error, time_limit_exceeded, _)
    ->  true
    ;   throw(Error)
    ).

gnnvet_goals(Body, Goals) :-
    comma_list(Body, Terms),
    term_variables(Terms, Variables),
    foldl([Variable, N, M]>>(Variable = N, M is N + 1), Variables, 0, _),
    findall(Goal, (member(Term, Terms), strip_module(Term, _, Plain), Plain =.. Goal, Goal \== [true]), Goals).
