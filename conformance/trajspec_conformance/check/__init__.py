"""The engine: play, shrink, blame, waive, report. It knows the `Suite` protocol, and neither subject.

operations --filter--> play --judge--> findings --excuses--> causes --witnesses--> a frozen report
"""
